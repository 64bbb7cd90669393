//! No crate has a circle of imports among its files.
//!
//! A file imports another if it names something that the other defines. Re-exports are followed to
//! the definition, so it does not matter whether a name is taken from the crate's root.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::Visit;
use syn::{Item, UseTree, Visibility, visit};

/// A path such as `wallet::books`, segment by segment. The crate's root is the empty one.
type Name = Vec<String>;

/// What one file says, leaving out its tests.
#[derive(Default)]
struct Module {
    /// The path behind each name that a `use` brings in.
    aliases: BTreeMap<String, Name>,
    /// Every path in its code and in its private imports.
    mentions: Vec<Name>,
}

impl Module {
    fn read_use(&mut self, mut path: Name, tree: &UseTree, is_private: bool) {
        let (last, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.read_use(path, &step.tree, is_private);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.read_use(path.clone(), tree, is_private);
                }
                return;
            }
            UseTree::Name(name) => (name.ident.to_string(), name.ident.to_string()),
            UseTree::Rename(name) => (name.ident.to_string(), name.rename.to_string()),
            UseTree::Glob(_) => ("*".into(), "*".into()),
        };
        path.push(last);
        if is_private {
            self.mentions.push(path.clone());
        }
        self.aliases.insert(alias, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            // An inline module holds only tests, constants or re-exports.
            Item::Mod(_) => {}
            Item::Use(item) => self.read_use(
                Vec::new(),
                &item.tree,
                matches!(item.vis, Visibility::Inherited),
            ),
            _ => visit::visit_item(self, item),
        }
    }

    /// `pub(crate)` has a path in it, and imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(
            path.segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect(),
        );
        visit::visit_path(self, path);
    }
}

#[derive(Default)]
struct Crate(BTreeMap<Name, Module>);

impl Crate {
    fn add(&mut self, name: Name, source: &str) {
        let mut module = Module::default();
        module.visit_file(&syn::parse_file(source).unwrap());
        self.0.insert(name, module);
    }

    fn add_folder(&mut self, folder: &Path, parent: &Name) {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let name = match stem {
                "tests" => continue,
                "lib" | "main" | "mod" => parent.clone(),
                _ => [&parent[..], &[stem.into()]].concat(),
            };
            if path.is_dir() {
                self.add_folder(&path, &name);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.add(name, &fs::read_to_string(&path).unwrap());
            }
        }
    }

    /// The file that defines what `path` means in the file `at`. For a name of another crate or of
    /// the language, that is the last file that the path leads through.
    fn home_of(&self, at: &Name, path: &[String], depth: usize) -> Option<Name> {
        let Some((first, rest)) = path.split_first() else {
            return Some(at.clone());
        };
        let child = [&at[..], std::slice::from_ref(first)].concat();
        match first.as_str() {
            "crate" => self.home_of(&Name::new(), rest, depth + 1),
            "super" => self.home_of(&at[..at.len() - 1].to_vec(), rest, depth + 1),
            "self" => self.home_of(at, rest, depth + 1),
            // At the start of a path, a lone name is a variable and not a module.
            _ if self.0.contains_key(&child) && (depth > 0 || !rest.is_empty()) => {
                self.home_of(&child, rest, depth + 1)
            }
            _ => match self.0.get(at)?.aliases.get(first) {
                Some(target) if target[0] == *first || !self.is_local(at, &target[0]) => None,
                Some(target) => self.home_of(at, &[target, rest].concat(), depth + 1),
                None => Some(at.clone()),
            },
        }
    }

    fn is_local(&self, at: &Name, first: &String) -> bool {
        let child = [&at[..], std::slice::from_ref(first)].concat();
        ["crate", "super", "self"].contains(&first.as_str()) || self.0.contains_key(&child)
    }

    fn imports(&self) -> BTreeMap<Name, BTreeSet<Name>> {
        let mut imports = BTreeMap::new();
        for (name, module) in &self.0 {
            let homes = module
                .mentions
                .iter()
                .filter_map(|path| self.home_of(name, path, 0));
            imports.insert(name.clone(), homes.filter(|home| home != name).collect());
        }
        imports
    }

    /// Each import that lies on a circle.
    fn circular_imports(&self) -> Vec<String> {
        let imports = self.imports();
        let leads_to = |from: &Name, goal: &Name| {
            let (mut seen, mut waiting) = (BTreeSet::new(), vec![from]);
            while let Some(next) = waiting.pop() {
                waiting.extend(imports[next].iter().filter(|name| seen.insert(*name)));
            }
            seen.contains(goal)
        };
        let mut found = Vec::new();
        for (name, imported) in &imports {
            for other in imported.iter().filter(|other| leads_to(other, name)) {
                found.push(format!("/{} -> /{}", name.join("/"), other.join("/")));
            }
        }
        found
    }
}

#[test]
fn no_crate_has_a_circle_of_imports() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let crates = fs::read_dir(root.join("crates"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut circles = BTreeMap::new();
    for folder in crates.chain([root.join("bindings/python")]) {
        let mut source = Crate::default();
        source.add_folder(&folder.join("src"), &Name::new());
        if folder.ends_with("client") {
            // A `Prover` is handed the `Network` whose settings hold it, as any callback may be.
            let prover = source.0.get_mut(&vec!["prover".to_owned()]).unwrap();
            prover
                .mentions
                .retain(|path| path.last().unwrap() != "Network");
        }
        circles.insert(
            folder.file_name().unwrap().to_owned(),
            source.circular_imports(),
        );
    }
    circles.retain(|_, imports| !imports.is_empty());
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_found_through_a_re_export_and_a_re_export_alone_makes_none() {
    let circles_with = |b: &str| {
        let mut source = Crate::default();
        source.add(Name::new(), "mod a; mod b; pub use a::A; pub use b::B;");
        source.add(vec!["a".into()], "use crate::B; pub struct A(B);");
        source.add(vec!["b".into()], b);
        source.circular_imports()
    };
    assert_eq!(circles_with("pub struct B;"), [""; 0]);
    assert_eq!(
        circles_with("pub struct B(Box<crate::A>);"),
        ["/a -> /b", "/b -> /a"]
    );
    assert_eq!(circles_with("use super::a::*;"), ["/a -> /b", "/b -> /a"]);
}
