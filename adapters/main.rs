//! `tg`, the token-guard command.

fn main() {}
