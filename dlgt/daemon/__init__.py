"""The daemon: the nursery tree, one supervisor for each Session, and the RPC methods."""
