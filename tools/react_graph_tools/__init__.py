"""Plain LangChain tools: a calculator, search, identity look-ups and images."""
