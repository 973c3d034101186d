//! From a graph to a program that gives the graph's outputs, in each store, as one binary.

mod attention;
mod integers;
mod networks;
mod observing;
mod plans;
mod quiet;
mod running;
mod streams;
mod stretches;
mod support;
