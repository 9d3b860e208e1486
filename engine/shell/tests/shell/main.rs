//! The bash parser and brace expansion, through the crate's public interface.
#![cfg(test)]

mod braces;
mod differential;
mod generator;
mod limits;
mod render;
mod trees;
