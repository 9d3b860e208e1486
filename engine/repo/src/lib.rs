//! Answers token-guard's questions about a git repository and its files.
