"""The RPC methods, a module for each group. `table` names them all."""
