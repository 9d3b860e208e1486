//! The ledger of what a coding agent's session has taken in.
