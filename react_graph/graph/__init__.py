"""The ReAct loop. `build` has the wiring; `think`, `act`, `observe` and `finish` are its nodes."""
