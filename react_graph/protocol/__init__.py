"""What a model is shown and how its reply is read. Pure: no I/O and no LangGraph."""
