//! Checks token-guard policies and reports their problems.
