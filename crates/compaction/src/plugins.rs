//! The strategy crates that features link. Naming a crate is what registers its strategy.

#[cfg(feature = "distill")]
pub use compact_distill::Distill;
#[cfg(feature = "mask")]
pub use compact_mask::Mask;
#[cfg(feature = "segmented")]
pub use compact_segmented::Segmented;
#[cfg(feature = "summarize")]
pub use compact_summarize::Summarize;
#[cfg(feature = "truncate")]
pub use compact_truncate::Truncate;
