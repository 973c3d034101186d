//! A no_std transformer forward pass over borrowed weights.

#![no_std]
