//! Compiles the .proto files with protox, so that no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=proto");
    let out = std::env::var("OUT_DIR")?;
    let descriptors = protox::compile(["paxpay/v2/validator.proto"], ["proto"])?;
    let encoded = prost::Message::encode_to_vec(&descriptors);
    std::fs::write(format!("{out}/v2-descriptors.bin"), encoded)?;
    tonic_prost_build::configure().compile_fds(descriptors)?;
    let helper = protox::compile(["paxpay/helper/v1/helper.proto"], ["proto"])?;
    // A share is a secret, so its messages get no `Debug` that would print it.
    let secret = ["SumRequest", "SumRequest.share"].map(|name| format!(".paxpay.helper.v1.{name}"));
    tonic_prost_build::configure()
        .skip_debug(secret)
        .compile_fds(helper)?;
    Ok(())
}
