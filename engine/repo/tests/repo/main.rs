//! Compares every answer with real git, in scratch repositories.
#![cfg(test)]
#![cfg(unix)]

mod changes;
mod config;
mod count;
mod ignore;
mod index;
mod refs;
mod scratch;
