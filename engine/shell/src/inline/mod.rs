//! Inline scripts.

pub(crate) fn parse(_text: &str, _language: crate::Dialect) -> crate::Parsed {
    crate::Parsed::default()
}
