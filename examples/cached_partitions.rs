//! Probes a partitioned filter in an async store, through a cache of partitions.
//!
//! `cargo run --release --example cached_partitions [KEYS]`
//!
//! All the glue is in [`probe`]. The rest stands in for an engine.

use std::collections::HashMap;
use std::error::Error;
use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cribble::{Fetched, KeyHash, Lookup, PartitionIndex, ReadLimits, Spec};
use futures::StreamExt;
use futures::channel::oneshot;
use futures::stream::FuturesUnordered;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// By offset. A real one would evict, and have the file's number in its key.
type Cache = HashMap<u64, Fetched<Arc<[u8]>>>;

async fn probe(
    store: &Store,
    cache: &mut Cache,
    index: &PartitionIndex<Vec<u8>>,
    limits: ReadLimits,
    lookups: &[Lookup<'_>],
) -> Result<Vec<bool>> {
    let (mut held, mut maybe) = (Vec::new(), vec![true; lookups.len()]);
    let hold = |at: Range<u64>| cache.get(&at.start).map(|hit| held.push(hit.clone())).is_some();
    let reads = index.plan_reads(lookups, limits, hold)?.into_iter();
    let read = |range: Range<u64>| async move { (range.start, store.read(range).await) };
    let mut pending: FuturesUnordered<_> = reads.map(read).collect();
    while let Some((offset, bytes)) = pending.next().await {
        let run = index.verify(offset, Arc::from(bytes?))?;
        cache.extend(index.split(&run)?.map(|one| (one.range().start, one.map(Arc::from))));
        held.push(run);
    }
    index.contains_batch(&held, lookups, &mut maybe)?;
    Ok(maybe)
}

/// One object, whose reads finish in any order.
#[derive(Default)]
struct Store {
    object: Arc<[u8]>,
    reads: AtomicU64,
    bytes: AtomicU64,
}

impl Store {
    async fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        self.reads.fetch_add(1, Relaxed);
        self.bytes.fetch_add(range.end - range.start, Relaxed);
        let ((send, receive), object) = (oneshot::channel(), self.object.clone());
        let range = range.start as usize..range.end as usize;
        std::thread::spawn(move || send.send(object[range].to_vec()));
        Ok(receive.await?)
    }
}

async fn run(keys: u64) -> Result<()> {
    let hashes: Vec<_> = (0..keys).map(KeyHash::of_u64).collect();
    let filter = "ribbon:fpr=1%,partition=4096".parse::<Spec>()?.build(&hashes)?;
    // The writer keeps this in the table's metadata.
    let index_range = filter.index_range().ok_or("the spec has partitions")?;
    let store = Store { object: filter.as_bytes().into(), ..Store::default() };

    let index = PartitionIndex::open(store.read(index_range).await?)?;
    println!("{keys} keys in {} partitions; batches of 1000 keys", index.partitions());
    println!("{:>8} {:>6} {:>6} {:>10} {:>6}", "gap", "batch", "reads", "bytes", "maybe");
    for gap in [0, 16 << 10] {
        let (mut cache, limits) = (Cache::new(), ReadLimits::new().gap(gap).largest(1 << 20));
        for batch in 1..=3 {
            // Half of the keys are members.
            let numbers = (0..1000).map(|i| (batch * 1000 + i) % keys + i % 2 * keys);
            let lookups: Vec<_> = numbers.map(|n| Lookup::Hash(KeyHash::of_u64(n))).collect();
            let before = [&store.reads, &store.bytes].map(|count| count.load(Relaxed));
            let maybe = probe(&store, &mut cache, &index, limits, &lookups).await?;
            assert!(maybe.iter().step_by(2).all(|&maybe| maybe), "a member was lost");

            let reads = store.reads.load(Relaxed) - before[0];
            let bytes = store.bytes.load(Relaxed) - before[1];
            let maybe = maybe.iter().filter(|&&maybe| maybe).count();
            println!("{gap:>8} {batch:>6} {reads:>6} {bytes:>10} {maybe:>6}");
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let keys = std::env::args()
        .nth(1)
        .map_or(Ok(10_000_000), |keys| keys.parse::<NonZeroU64>().map(u64::from))?;
    futures::executor::block_on(run(keys))
}
