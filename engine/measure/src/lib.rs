//! Measures what a repository and its MCP servers cost a coding agent.
