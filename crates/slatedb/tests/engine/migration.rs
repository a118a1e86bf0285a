//! Changing the policies of a database that has tables: no key is lost, and the tables that
//! docs/slatedb.md says are filtered are.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cribble_slatedb::ReadOnlyBloomPolicy;
use slatedb::db_stats::FILTER_KIND_POINT;
use slatedb::{BloomFilterPolicy, CompactorBuilder, Db, Settings, WriteBatch};
use tempfile::TempDir;

use crate::support::{
    DB, Policies, Reader, compact, compactor_options, cribble, first, flush, settings, store,
    writer,
};

const KEYS: u32 = 200;
const ABSENT: u32 = 100;

fn builtin() -> Policies {
    vec![Arc::new(BloomFilterPolicy::new(10))]
}

fn ribbon() -> Policies {
    vec![Arc::new(cribble("ribbon:bits=10"))]
}

fn adopting() -> Policies {
    let old = ReadOnlyBloomPolicy::new(BloomFilterPolicy::new(10));
    [ribbon(), vec![Arc::new(old)]].concat()
}

fn leaving() -> Policies {
    [builtin(), vec![Arc::new(cribble("none"))]].concat()
}

struct Fixture {
    dir: TempDir,
    /// `None` for a deleted key.
    model: BTreeMap<String, Option<String>>,
    tables: u32,
}

impl Fixture {
    fn new() -> Self {
        Self { dir: tempfile::tempdir().unwrap(), model: BTreeMap::new(), tables: 0 }
    }

    fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Adds a table that spans the key range, and overwrites and deletes keys of earlier ones.
    async fn add_table_to(&mut self, db: &Db) {
        self.tables += 1;
        let mut batch = WriteBatch::new();
        for number in (0..KEYS).filter(|number| number % 5 != self.tables % 5) {
            let key = format!("{number:04}");
            let value = (number % 7 != self.tables).then(|| format!("{key}@{}", self.tables));
            match &value {
                Some(value) => batch.put(&key, value),
                None => batch.delete(&key),
            }
            self.model.insert(key, value);
        }
        db.write(batch).await.unwrap();
        flush(db).await;
    }

    async fn add_table(&mut self, policies: Policies) {
        let db = writer(self.dir(), policies).build().await.unwrap();
        self.add_table_to(&db).await;
        db.close().await.unwrap();
    }

    async fn compact(&self, policies: Policies) {
        let db = writer(self.dir(), policies).build().await.unwrap();
        compact(self.dir(), &db).await;
        db.close().await.unwrap();
    }

    /// Checks every key through a reader with these policies, and finds how many tables it skips
    /// for a typical absent key.
    async fn filtered_tables(&self, policies: Policies) -> u32 {
        let reader = Reader::open(self.dir(), policies).await;
        for number in 0..ABSENT {
            assert_eq!(reader.db.get(format!("0100-{number}")).await.unwrap(), None);
        }
        let skipped = reader.skipped(FILTER_KIND_POINT) as f64 / f64::from(ABSENT);
        for (key, value) in &self.model {
            assert_eq!(reader.db.get(key).await.unwrap(), value.clone().map(Into::into), "{key}");
        }
        reader.db.close().await.unwrap();
        skipped.round() as u32
    }
}

#[tokio::test]
async fn adopting_and_going_back_keep_every_table_filtered() {
    let mut db = Fixture::new();
    db.add_table(builtin()).await;
    db.add_table(builtin()).await;

    db.add_table(adopting()).await;
    assert_eq!(db.filtered_tables(adopting()).await, 3);
    // Processes with one policy alone filter only its tables, and still find every key.
    assert_eq!(db.filtered_tables(builtin()).await, 2);
    assert_eq!(db.filtered_tables(ribbon()).await, 1);

    db.compact(adopting()).await;
    assert_eq!(db.filtered_tables(ribbon()).await, 1);
    assert_eq!(db.filtered_tables(builtin()).await, 0);
    db.add_table(ribbon()).await;

    db.add_table(leaving()).await;
    assert_eq!(db.filtered_tables(leaving()).await, 3);
    assert_eq!(db.filtered_tables(ribbon()).await, 2);
    assert_eq!(db.filtered_tables(builtin()).await, 1);

    db.compact(leaving()).await;
    assert_eq!(db.filtered_tables(builtin()).await, 1);
    assert_eq!(db.filtered_tables(ribbon()).await, 0);
}

#[tokio::test]
async fn writing_both_filters_serves_either_reader() {
    let mut db = Fixture::new();
    db.add_table([ribbon(), builtin()].concat()).await;
    assert_eq!(db.filtered_tables(builtin()).await, 1);
    assert_eq!(db.filtered_tables(ribbon()).await, 1);
}

#[tokio::test]
async fn a_new_spec_reads_old_filters() {
    let mut db = Fixture::new();
    for spec in ["blocked:bits=12", "classic:fpr=1%", "ribbon-compact:fpr=1%,partition=4096"] {
        db.add_table(vec![Arc::new(cribble(spec))]).await;
    }
    assert_eq!(db.filtered_tables(ribbon()).await, 3);
}

#[tokio::test]
async fn a_new_extractor_ignores_old_filters_unless_their_policy_stays() {
    let old = |spec| Arc::new(cribble(spec).with_prefixes(first::<2>()));
    let new = Arc::new(cribble("ribbon:bits=10").with_prefixes(first::<3>()));
    let mut db = Fixture::new();
    db.add_table(vec![old("ribbon:bits=10")]).await;
    db.add_table(vec![new.clone(), old("none")]).await;
    assert_eq!(db.filtered_tables(vec![new.clone()]).await, 1);
    assert_eq!(db.filtered_tables(vec![new, old("none")]).await, 2);
}

#[tokio::test]
async fn an_embedded_compactor_uses_the_databases_policies() {
    let mut fixture = Fixture::new();
    let compactor = CompactorBuilder::new(DB, store(fixture.dir()))
        .with_options(compactor_options())
        .with_filter_policies(builtin());
    let db = writer(fixture.dir(), ribbon()).with_compactor_builder(compactor);
    let db = db.build().await.unwrap();
    fixture.add_table_to(&db).await;
    compact(fixture.dir(), &db).await;
    db.close().await.unwrap();

    assert_eq!(fixture.filtered_tables(ribbon()).await, 1);
    assert_eq!(fixture.filtered_tables(builtin()).await, 0);
}

#[tokio::test]
async fn a_standalone_compactor_uses_its_own_policies() {
    let mut fixture = Fixture::new();
    let db = writer(fixture.dir(), builtin())
        .with_settings(Settings { compactor_options: None, ..settings() });
    let db = db.build().await.unwrap();
    fixture.add_table_to(&db).await;

    let compactor = CompactorBuilder::new(DB, store(fixture.dir()))
        .with_options(compactor_options())
        .with_filter_policies(ribbon())
        .build();
    let (ran, ()) = tokio::join!(compactor.run(), async {
        compact(fixture.dir(), &db).await;
        compactor.stop().await.unwrap();
    });
    ran.unwrap();
    db.close().await.unwrap();

    assert_eq!(fixture.filtered_tables(ribbon()).await, 1);
    assert_eq!(fixture.filtered_tables(builtin()).await, 0);
}
