//! A slow, plain reader written from `docs/format.md`, one bit at a time. It shares no code with
//! the library.

const SALTS: [u32; 16] = [
    0x428A2F99, 0x71374491, 0xB5C0FBCF, 0xE9B5DBA5, 0x3956C25B, 0x59F111F1, 0x923F82A5, 0xAB1C5ED5,
    0xD807AA99, 0x12835B01, 0x243185BF, 0x550C7DC3, 0x72BE5D75, 0x80DEB1FF, 0x9BDC06A7, 0xC19BF175,
];

fn number(bytes: &[u8], at: usize, len: usize) -> usize {
    bytes[at..at + len].iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
}

fn bit(bytes: &[u8], position: usize) -> bool {
    bytes[position / 8] >> (position % 8) & 1 == 1
}

fn pick(hash: u64, places: usize) -> usize {
    ((hash as u128 * places as u128) >> 64) as usize
}

fn description(filter: &[u8]) -> &[u8] {
    let trailer = &filter[filter.len() - 24..];
    let end = filter.len() - if trailer[9] == 0 { 24 } else { 48 };
    if trailer[11] == 1 { &[] } else { &filter[end - number(filter, end - 2, 2)..end] }
}

/// The bits of the kinds, and the name, of each column.
pub fn columns(filter: &[u8]) -> Vec<(u16, &str)> {
    let (mut rest, mut columns) = (description(filter), Vec::new());
    while rest.len() > 7 {
        let name = &rest[4..][..number(rest, 2, 2)];
        columns.push((number(rest, 0, 2) as u16, str::from_utf8(name).unwrap()));
        rest = &rest[4 + name.len()..];
    }
    columns
}

/// The form of a prefix to probe for as a key, unless the answer is maybe.
pub fn form<'a>(filter: &[u8], prefix: &'a [u8]) -> Option<&'a [u8]> {
    let rule: &[u8; 7] = description(filter).last_chunk()?;
    let ends: Vec<_> = (1..=prefix.len()).filter(|&len| prefix[len - 1] == rule[1]).collect();
    prefix.get(
        ..match rule[0] {
            1 => number(rule, 1, 4),
            2 => *ends.get(usize::from(rule[2]) - 1)?,
            3 => *ends[..ends.len().min(64)].last()?,
            _ => return None,
        },
    )
}

/// The answer of a filter that is whole or partitioned by hash.
pub fn contains(filter: &[u8], hash: u64) -> bool {
    let (body, trailer) = filter.split_at(filter.len() - 24);
    let (k, family, routing) = (usize::from(trailer[7]), trailer[8], trailer[9]);
    let body = if routing == 0 { &body[..body.len() - description(filter).len()] } else { body };
    let (payload, shape) = if routing == 1 {
        let footer = &body[body.len() - 24..];
        let partition = pick(hash.wrapping_mul(0xC4CEB9FE1A85EC53), number(footer, 8, 4));
        let entry = &body[number(footer, 0, 8) + 32 * partition..];
        (&body[number(entry, 0, 6)..][..number(entry, 16, 4)], &entry[6..16])
    } else if family == 2 || family == 3 {
        body.split_at(body.len() - 10)
    } else {
        (body, &[][..])
    };
    match family {
        0 => true,
        1 => blocked_bits(payload.len(), k, hash).all(|position| bit(payload, position)),
        2 => ribbon(payload, shape, 32, hash),
        3 => ribbon(payload, shape, 64, hash),
        4 => (0..k as u32).all(|i| {
            let hash = hash.wrapping_mul(0x9E3779B97F4A7C15u64.wrapping_pow(i));
            bit(payload, pick(hash, 8 * payload.len()))
        }),
        6 => blocked_xor(&payload[64 * pick(hash, payload.len() / 64)..][..64], hash),
        _ => panic!("family {family}"),
    }
}

/// The positions of a hash's bits in a blocked payload of `len` bytes.
pub fn blocked_bits(len: usize, k: usize, hash: u64) -> impl Iterator<Item = usize> {
    (0..k).map(move |sector| {
        let product = (hash as u32).wrapping_mul(SALTS[sector]);
        let word = match k {
            16 => sector,
            _ => {
                sector
                    + 8 * (product >> 31) as usize
                    + k * pick(u64::from(product << 6) << 32, 8 / k)
            }
        };
        512 * pick(hash, len / 64) + 32 * word + 31 - (product >> 26) as usize % 32
    })
}

fn blocked_xor(line: &[u8], hash: u64) -> bool {
    let header = usize::from(line[63]);
    if header == 192 {
        return (0..8).filter(|word| bit(line, 64 * word + 31)).count() % 2 == 0;
    }
    let width = match header {
        16..192 if header % 2 == 0 => [4, 5, 6, 7, 8, 9, 10, 12, 16, 21, 31][header / 16 - 1],
        _ => return true,
    };
    let (slots, fingerprint) = (usize::min(64 / width, 15), hash.wrapping_mul(0x7FEB352D) >> 33);
    (0..width).all(|column| {
        let is_set = |&word: &usize| {
            let nibble = (hash >> (4 * word)) as usize % 16;
            let slot = nibble * (header % 16 + 1) % 16 * (slots + 1) / 16;
            slot < slots && bit(line, 64 * word + slot * width + column)
        };
        (0..8).filter(is_set).count() as u64 % 2 == fingerprint >> column & 1
    })
}

fn ribbon(payload: &[u8], shape: &[u8], width: usize, mut hash: u64) -> bool {
    let (columns, layers, narrow) = (number(shape, 0, 1), number(shape, 1, 1), number(shape, 6, 4));
    let table = payload.len() - 4 * (layers - 1);
    let columns_of = |block| columns - usize::from(block < narrow);
    let slot = |slot: usize, column: usize| {
        let (block, within) = (slot / width, slot % width);
        let start = width * (block * columns - block.min(narrow));
        bit(payload, start + 32 * (within / 32 * columns_of(block) + column) + within % 32)
    };
    let mut buckets_before = 0;
    for layer in 0..layers {
        let buckets = if layer == 0 {
            number(shape, 2, 4)
        } else {
            number(payload, table + 4 * (layer - 1), 4)
        };
        hash = hash.wrapping_mul(0xBF58476D1CE4E5B9).swap_bytes().wrapping_mul(0x94D049BB133111EB);
        let (bucket, rank) = (buckets_before + pick(hash, buckets), pick(hash, 16 * buckets) % 16);
        let threshold = number(payload, table - 4 - bucket / 16 * 4, 4) >> (2 * (bucket % 16)) & 3;
        if rank < [16, 13, 9, 0][threshold] {
            let product = hash as u128 * 0xD6E8FEB86659FD93;
            let second = (product as u64).swap_bytes().wrapping_mul(0xFF51AFD7ED558CCD);
            let coefficients = u128::from(second) << 64 | u128::from(product as u64);
            return (0..columns_of(bucket)).all(|column| {
                let chosen = (0..2 * width).filter(|i| coefficients >> i & 1 == 1);
                let ones = chosen.filter(|i| slot(width * bucket + i, column)).count();
                ones as u128 % 2 == product >> (64 + column) & 1
            });
        }
        buckets_before += buckets;
    }
    false
}
