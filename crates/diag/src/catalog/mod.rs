//! Every diagnostic code with its long form, one file for each area. A code never changes its meaning.

/// A kind of diagnostic.
#[derive(Debug, PartialEq, Eq)]
pub struct Code {
    pub id: &'static str,
    pub title: &'static str,
    pub explanation: &'static str,
}

/// Declares `NAME = "id", "title", "explanation";` entries, and `ALL` to list them.
macro_rules! codes {
    ($($name:ident = $id:literal, $title:literal, $explanation:literal;)*) => {
        $(
            #[doc = $title]
            pub static $name: super::Code = super::Code { id: $id, title: $title, explanation: $explanation };
        )*
        pub(super) static ALL: &[&super::Code] = &[$(&$name),*];
    };
}

pub mod boot;
pub mod general;
pub mod image;
pub mod link;
pub mod project;
pub mod stack;

pub fn all() -> impl Iterator<Item = &'static Code> {
    [general::ALL, link::ALL, boot::ALL, image::ALL, project::ALL, stack::ALL].into_iter().flatten().copied()
}

pub fn find(id: &str) -> Option<&'static Code> {
    all().find(|code| code.id.eq_ignore_ascii_case(id))
}

#[cfg(test)]
mod tests {
    #[test]
    fn ids_are_unique() {
        let mut seen = std::collections::BTreeSet::new();
        for code in super::all() {
            assert!(seen.insert(code.id), "{} is used twice", code.id);
        }
    }
}
