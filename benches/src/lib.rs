//! The benchmarks are in `benches/`: `primitives` for single operations, and `scale` for how costs
//! grow.
