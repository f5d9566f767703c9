"""A ReAct agent for LangGraph."""
