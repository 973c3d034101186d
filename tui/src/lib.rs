//! Explore a transformer's attention in the terminal.
