"""goalq as an MCP server, for other agents and editors."""
