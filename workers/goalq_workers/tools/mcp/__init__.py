"""MCP servers as tools. Only `config` may be imported without loading the SDK."""
