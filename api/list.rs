//! Prints every public item of the crate whose rustdoc JSON file is the argument.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args_os().nth(1).ok_or("usage: paxpay-list-api RUSTDOC_JSON")?;
    let items = public_api::Builder::from_rustdoc_json(file).omit_blanket_impls(true).build()?;
    // Of the traits that the compiler implements, callers rely on Send and Sync.
    let is_promised = |item: &String| {
        !["Freeze for", "Unpin for", "UnwindSafe for"].iter().any(|noise| item.contains(noise))
    };
    items.items().map(ToString::to_string).filter(is_promised).for_each(|item| println!("{item}"));
    Ok(())
}
