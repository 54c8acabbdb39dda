"""The mail commands as MCP tools."""
