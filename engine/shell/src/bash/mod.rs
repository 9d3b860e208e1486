//! The bash parser.

pub(crate) fn parse(_text: &str) -> crate::Parsed {
    crate::Parsed::default()
}
