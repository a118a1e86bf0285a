//! What the fuzz targets share.

#[path = "../../crates/interop/tests/common/mod.rs"]
mod cases;
mod described;
mod edit;
mod oracle;
mod recipe;
#[path = "../../tests/common/reference.rs"]
pub mod reference;
mod table;

pub use described::{Columns, Rule};
pub use edit::{Edit, edited, reseal};
pub use oracle::{answers, hash_answers};
pub use recipe::Recipe;
pub use table::{Sample, Table, accepted, check_report, in_proportion};
