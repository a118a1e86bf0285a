//! Looks keys up in another engine's table, for `cribble query`.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cribble::Filter;
use cribble_interop::{Engine, cassandra, hbase, leveldb, parquet, rocksdb};

use crate::keys::Batch;
use crate::{output, progress};

/// A table's filter, by how a line becomes a key for it.
pub enum Foreign {
    /// Keys are bytes, as for a cribble filter.
    Bytes(Box<dyn Filter>),
    /// A line is a row, a tab and a qualifier, each of them in hex or not.
    Cells { table: Box<hbase::Table>, hex: bool },
    /// A line is a value's text, or its hashed bytes in hex.
    Values { column: parquet::Column, hex: bool },
}

impl Foreign {
    pub fn open(path: &Path, engine: Engine, column: Option<&str>, hex: bool) -> Result<Self> {
        let name = output::name(path);
        let step = progress::step(format!("verifying {name}"));
        let (table, warning) = Self::read(path, engine, column, hex).context(name.clone())?;
        drop(step);
        if let Self::Values { column, .. } = &table
            && let Some(note) = column.note()
        {
            output::note(format_args!("cribble: {name}: {note}"));
        }
        if let Some(why) = warning {
            output::note(format_args!("cribble: {name}: {why}, so any key may be present"));
        }
        Ok(table)
    }

    /// The filter, and why it rules nothing out if that is so.
    fn read(
        path: &Path,
        engine: Engine,
        column: Option<&str>,
        hex: bool,
    ) -> Result<(Self, Option<String>)> {
        ensure!(column.is_none() || engine == Engine::Parquet, "--column is for Parquet files");
        let warning = |doubt: Option<&str>, filtered: bool| {
            doubt.or((!filtered).then_some("no filter")).map(String::from)
        };
        Ok(match engine {
            Engine::RocksDb => {
                let table = rocksdb::Table::read(File::open(path)?)?;
                let warning = warning(table.doubt(), table.filters().len() > 0);
                (Self::Bytes(Box::new(table)), warning)
            }
            Engine::LevelDb => {
                let table = leveldb::Table::read(File::open(path)?)?;
                let warning = warning(table.doubt(), table.filters().next().is_some());
                (Self::Bytes(Box::new(table)), warning)
            }
            Engine::Cassandra => {
                let table = cassandra::Table::open(path)?;
                let warning = warning(None, table.filter().is_some());
                (Self::Bytes(Box::new(table)), warning)
            }
            Engine::HBase => {
                let table = Box::new(hbase::Table::read(File::open(path)?)?);
                let warning = warning(table.doubt(), table.chunks().next().is_some());
                let by_column = table.is_by_column();
                (if by_column { Self::Cells { table, hex } } else { Self::Bytes(table) }, warning)
            }
            Engine::Parquet => {
                let mut table = parquet::Table::read(File::open(path)?)?;
                let column = match column {
                    Some(name) => table.column(name)?,
                    None => {
                        table.column(&table.only_column_name().context("--column is needed")?)?
                    }
                };
                let bare = column.row_groups().any(|filter| filter.is_none());
                let warning = bare.then(|| "a row group has no filter for this column".into());
                (Self::Values { column, hex }, warning)
            }
            _ => bail!("keys cannot be looked up in a {engine} table"),
        })
    }

    /// Whether [`probe`](Self::probe) wants lines as they were written, even in hex.
    pub fn decodes_lines(&self) -> bool {
        matches!(self, Self::Cells { .. })
    }

    pub fn probe(&self, batch: &Batch, answers: &mut [bool]) -> Result<()> {
        let mut each = |probe: &dyn Fn(&[u8]) -> Result<bool>| {
            batch.keys.iter().zip(&mut *answers).enumerate().try_for_each(
                |(index, (key, answer))| {
                    *answer = probe(key).with_context(|| batch.place(index))?;
                    Ok(())
                },
            )
        };
        match self {
            Self::Bytes(filter) => filter.contains_batch(&batch.keys, answers),
            Self::Cells { table, hex: false } => return each(&|line| Ok(text_cell(table, line))),
            Self::Cells { table, hex: true } => return each(&|line| hex_cell(table, line)),
            Self::Values { column, hex: false } => {
                let hint = "a value cannot be looked up (--hex takes the hashed bytes)";
                return each(&|text| column.contains_text(text).context(hint));
            }
            Self::Values { column, hex: true } => {
                // Bytes of another length would be answered "no", whichever value was meant.
                if let Some(length) = column.key_length()
                    && let Some(index) = batch.keys.iter().position(|key| key.len() != length)
                {
                    let (place, found) = (batch.place(index), batch.keys[index].len());
                    bail!(
                        "{place}: this column's values have {length} bytes, and a key has {found}"
                    );
                }
                column.contains_batch(&batch.keys, answers);
            }
        }
        Ok(())
    }
}

/// A line with no tab is a whole row, which this filter cannot rule out. One with several does not
/// say where its row ends, so it is not ruled out either.
fn text_cell(table: &hbase::Table, line: &[u8]) -> bool {
    match line.splitn(3, |&byte| byte == b'\t').collect::<Vec<_>>()[..] {
        [row, qualifier] => table.contains_column(row, qualifier),
        _ => true,
    }
}

fn hex_cell(table: &hbase::Table, line: &[u8]) -> Result<bool> {
    let fields = line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii);
    let fields = fields.map(|field| hex::decode(field.strip_prefix(b"0x").unwrap_or(field)));
    match fields.collect::<Result<Vec<_>, _>>().as_deref() {
        Ok([row]) => Ok(table.contains(row)),
        Ok([row, qualifier]) => Ok(table.contains_column(row, qualifier)),
        _ => bail!("\"{}\" is not a row, a tab and a qualifier in hex", line.escape_ascii()),
    }
}
