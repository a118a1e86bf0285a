//! What an audit says of one table. The field names and the statuses are those of the JSON, and
//! permanent.

use std::path::Path;

use cribble_interop::{Engine, Error, FilterReport, Report};
use serde::{Serialize, Serializer};

use super::{WEAK_ABOVE, remedy};
use crate::output;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    Ok,
    Unrated,
    Weak,
    Overfull,
    NoFilter,
    Empty,
    NoColumn,
    #[default]
    Unreadable,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unrated => "unrated",
            Self::Weak => "weak",
            Self::Overfull => "overfull",
            Self::NoFilter => "no filter",
            Self::Empty => "empty",
            Self::NoColumn => "no column",
            Self::Unreadable => "unreadable",
        }
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Default, Serialize)]
pub struct Table {
    pub path: String,
    /// Whose format the file is in, if that could be told.
    pub format: Option<String>,
    pub status: Status,
    pub filters: Vec<Row>,
    /// Why the table is unreadable, or what else there is to know.
    pub note: Option<String>,
    pub column_family: Option<String>,
    pub level: Option<u32>,
    pub entries: Option<u64>,
    pub file_bytes: Option<u64>,
    pub ingested: bool,
    /// A filter's rate is over the limit, or is not known though `--max-fpr` was given.
    pub weak: bool,
    pub remedy: Option<&'static str>,
    #[serde(skip)]
    engine: Option<Engine>,
}

/// One filter of a table.
#[derive(Default, Serialize)]
pub struct Row {
    pub kind: String,
    pub column: Option<String>,
    pub bytes: u64,
    pub keys: u64,
    pub keys_estimated: bool,
    bits_per_key: Option<f64>,
    pub fpr: Option<f64>,
    pub file_fpr: Option<f64>,
    overfull: bool,
    pub ribbon_bytes: Option<u64>,
}

/// What an audit needs to know of one of cribble's own files.
pub struct Own {
    pub family: &'static str,
    pub bytes: u64,
    pub keys: u64,
    pub fpr: f64,
    pub note: Option<String>,
}

impl Row {
    fn of(filter: FilterReport) -> Self {
        Self {
            bytes: filter.bytes,
            keys: filter.keys,
            keys_estimated: filter.keys_estimated,
            bits_per_key: filter.bits_per_key(),
            fpr: filter.fpr,
            file_fpr: filter.file_fpr,
            overfull: filter.overfull,
            ribbon_bytes: filter.ribbon_bytes(),
            kind: filter.kind,
            column: filter.column,
        }
    }
}

impl Table {
    fn at(path: &Path) -> Self {
        Self { path: path.to_string_lossy().into(), ..Self::default() }
    }

    pub fn of_error(path: &Path, error: &Error) -> Self {
        // The only input that is not the file's own is the name of a column.
        let status =
            if let Error::BadInput(_) = error { Status::NoColumn } else { Status::Unreadable };
        let (note, remedy) = (Some(error.to_string()), Some(remedy::for_error(error)));
        Self { status, note, remedy, ..Self::at(path) }
    }

    pub fn of_engine(
        path: &Path,
        engine: Engine,
        file_bytes: Option<u64>,
        report: Result<Report, Error>,
    ) -> Self {
        let table = match report {
            Ok(report) => Self {
                status: match report.status {
                    cribble_interop::Status::Ok => Status::Ok,
                    cribble_interop::Status::Overfull => Status::Overfull,
                    cribble_interop::Status::Empty => Status::Empty,
                    _ => Status::NoFilter,
                },
                filters: report.filters.into_iter().map(Row::of).collect(),
                note: report.note,
                column_family: report.column_family,
                level: report.level,
                entries: report.entries,
                ingested: report.ingested,
                ..Self::at(path)
            },
            Err(error) => Self::of_error(path, &error),
        };
        let format = Some(engine.to_string().to_lowercase());
        Self { format, engine: Some(engine), file_bytes, ..table }
    }

    pub fn of_own(path: &Path, own: anyhow::Result<Own>) -> Self {
        let table = match own {
            Ok(Own { family, bytes, keys, fpr, note }) => Self {
                status: if fpr == 1.0 { Status::NoFilter } else { Status::Ok },
                filters: vec![Row {
                    kind: family.into(),
                    bytes,
                    keys,
                    bits_per_key: output::bits_per_key(bytes, keys),
                    fpr: Some(fpr),
                    ..Row::default()
                }],
                note,
                file_bytes: Some(bytes),
                ..Self::at(path)
            },
            Err(error) => Self {
                note: Some(error.root_cause().to_string()),
                remedy: Some(remedy::for_own(error.downcast_ref())),
                ..Self::at(path)
            },
        };
        Self { format: Some("cribble".into()), ..table }
    }

    /// Holds its filters to a rate, and says what to do if it needs attention.
    pub fn judged(mut self, max_fpr: Option<f64>) -> Self {
        let limit = max_fpr.unwrap_or(WEAK_ABOVE);
        let over = self.filters.iter().any(|row| row.fpr.is_some_and(|fpr| fpr > limit));
        let unrated = self.worst_fpr().is_none();
        self.weak = matches!(self.status, Status::Ok | Status::Overfull)
            && (over || unrated && max_fpr.is_some());
        self.status = match self.status {
            Status::Ok if self.weak => Status::Weak,
            Status::Ok if unrated => Status::Unrated,
            status => status,
        };
        let advice = remedy::for_engine(self.engine, self.ingested);
        self.remedy = self.remedy.or(match self.status {
            Status::Ok | Status::Empty => None,
            Status::NoFilter => Some(advice.no_filter),
            Status::Weak | Status::Unrated if !over => Some(remedy::FOR_UNKNOWN_RATE),
            _ => Some(advice.weak),
        });
        self
    }

    /// `None` if any is unknown.
    pub fn worst_fpr(&self) -> Option<f64> {
        self.filters.iter().try_fold(0.0, |worst, row| Some(row.fpr?.max(worst)))
    }
}
