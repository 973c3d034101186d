//! The attnscope demo loop, independent of any board.

#![no_std]
