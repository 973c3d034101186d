//! The serial protocol that streams attention from a board to the attnscope explorer.

#![no_std]
