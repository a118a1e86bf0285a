//! Every back end against the reference. These tests also run on emulated CPUs, so they are small.

mod common;

use common::{answers, build_range, members, reference, spec, specs, strangers};
use cribble::{
    AnyFilter, Backend, BlockedBloom, BlockedXor, Family, Filter, HashFilter, KeyHash,
    RangeBuilder, RangeFilter, Ribbon,
};

/// A test of an instruction set that is absent would pass silently, so a run can say what it is for.
#[test]
fn the_platform_is_the_one_expected() {
    let order = if cfg!(target_endian = "big") { "big" } else { "little" };
    let platform = format!("{}-{order}-{}", Backend::best(), usize::BITS);
    if let Ok(expected) = std::env::var("CRIBBLE_PLATFORM") {
        assert_eq!(platform, expected);
    }
    assert_eq!(Backend::available().next().unwrap().name(), "portable");
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        let avx2 = if has!("avx2") && has!("bmi2") { "avx2" } else { "portable" };
        let best = if has!("avx512vpopcntdq") && has!("avx512vl") { "avx512" } else { avx2 };
        assert_eq!(Backend::best().name(), best);
    }
}

/// Members and strangers in turn.
fn probes(count: u64) -> Vec<KeyHash> {
    members(count / 2).into_iter().zip(strangers(count / 2)).flat_map(<[_; 2]>::from).collect()
}

fn expected(filter: &[u8], probes: &[KeyHash]) -> Vec<bool> {
    probes.iter().map(|hash| reference::contains(filter, hash.to_raw())).collect()
}

#[test]
fn probes_match_the_reference_at_every_alignment_and_batch_length() {
    let probes = probes(2100);
    for spec in specs() {
        let built = spec.build(&members(3000)).unwrap();
        let expected = expected(built.as_bytes(), &probes);
        assert!(expected.iter().step_by(2).all(|&member| member), "{spec}");
        assert!(expected.contains(&false), "{spec}");
        for (backend, shift) in
            Backend::available().flat_map(|b| (0..64).map(move |shift| (b, shift)))
        {
            let shifted = [&[0; 64][..shift], built.as_bytes()].concat();
            let mut filter = AnyFilter::open(&shifted[shift..]).unwrap();
            filter.set_backend(backend);
            let lengths: Vec<usize> = match shift {
                0 => (0..=80).chain([511, 512, 513, 1023, 1024, 1025, 2100]).collect(),
                _ => vec![100 + shift],
            };
            for &len in &lengths {
                assert_eq!(
                    answers(&filter, &probes[..len]),
                    expected[..len],
                    "{spec} {backend} {len}"
                );
            }
            for (&hash, &expected) in probes.iter().zip(&expected).take(lengths[lengths.len() - 1])
            {
                filter.prefetch(hash);
                assert_eq!(filter.contains_hash(hash), expected, "{spec} {backend} {shift}");
            }
        }
    }
}

#[test]
fn long_batches_on_filters_that_are_prefetched_match_the_reference() {
    let (keys, probes) = (members(70_000), probes(4200));
    for family in ["blocked", "blocked-xor", "ribbon", "ribbon-compact"] {
        for partition in ["", ",partition=4096"] {
            let mut filter = spec(&format!("{family}:bits=31.5{partition}")).build(&keys).unwrap();
            assert!(filter.size_in_bytes() > 256 << 10);
            let expected = expected(filter.as_bytes(), &probes);
            for backend in Backend::available() {
                filter.set_backend(backend);
                // Either side of each length at which a batch changes its method or fills a ring.
                let edges = [16, 32, 64, 128, 256, 2048].map(|len| [len - 1, len, len + 1]);
                for len in edges.concat().into_iter().chain([1, 72, 144, 4200]) {
                    assert_eq!(
                        answers(&filter, &probes[..len]),
                        expected[..len],
                        "{filter:?} {len}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_typed_views_match_the_reference() {
    let probes = probes(600);
    for spec in specs() {
        let built = spec.build(&members(3000)).unwrap();
        let bytes = built.as_bytes();
        let is = |family| spec.family() == family && spec.partition_bytes().is_none();
        let (blocked, ribbon) = (BlockedBloom::open(bytes), Ribbon::open(bytes));
        assert_eq!(blocked.is_ok(), is(Family::Blocked), "{spec}");
        assert_eq!(ribbon.is_ok(), is(Family::Ribbon) || is(Family::RibbonCompact), "{spec}");
        let xor = BlockedXor::open(bytes);
        assert_eq!(xor.is_ok(), is(Family::BlockedXor), "{spec}");
        let filter: &dyn HashFilter = match (&blocked, &ribbon, &xor) {
            (Ok(filter), ..) => filter,
            (_, Ok(filter), _) => filter,
            (.., Ok(filter)) => filter,
            _ => continue,
        };
        let expected = expected(bytes, &probes);
        assert_eq!(answers(filter, &probes), expected, "{spec}");
        assert!(probes.iter().map(|&hash| filter.contains_hash(hash)).eq(expected), "{spec}");
        assert_eq!(filter.expected_fpr(), built.expected_fpr());
        assert_eq!(filter.size_in_bytes(), bytes.len());
    }
}

#[test]
fn every_back_end_and_key_order_builds_the_same_bytes() {
    for (spec, count) in specs().flat_map(|spec| [0, 1, 70, 12_000].map(|count| (spec, count))) {
        let mut hashes = members(count);
        let first = spec.build(&hashes).unwrap();
        for (round, backend) in (0..).zip(Backend::available()) {
            hashes.sort_by_key(|hash| hash.to_raw().rotate_left(13 * round));
            let mut builder = spec.builder();
            builder.set_backend(backend);
            builder.extend(hashes.iter().copied());
            let built = builder.finish().unwrap();
            assert_eq!(built.backend(), backend);
            assert!(built.as_bytes() == first.as_bytes(), "{spec} {backend} {count}");
        }
    }
}

#[test]
fn every_back_end_builds_and_probes_by_key_range_alike() {
    let keys = || (0..3000u32).map(|i| (2 * i).to_be_bytes());
    for spec in specs().filter(|spec| spec.partition_bytes().is_some()) {
        let first = RangeFilter::open(build_range(spec, keys())).unwrap();
        for backend in Backend::available() {
            let mut builder = RangeBuilder::new(spec).unwrap();
            builder.set_backend(backend);
            let mut stored = Vec::new();
            keys().for_each(|key| builder.add_into(&key, &mut stored).unwrap());
            builder.finish_into(&mut stored).unwrap();
            let mut filter = RangeFilter::open(stored).unwrap();
            filter.set_backend(backend);
            assert!(filter.as_bytes() == first.as_bytes() && filter.index().backend() == backend);
            assert!(
                (0..6000u32)
                    .map(u32::to_be_bytes)
                    .all(|key| filter.contains(&key) == first.contains(&key))
            );
        }
    }
}

#[test]
fn bloom_inserts_set_the_reference_bits_and_no_others() {
    for (bits, k) in [(1, 1), (3, 2), (6, 4), (10, 8), (24, 16)] {
        let built = spec(&format!("blocked:bits={bits}")).build(&members(2000)).unwrap();
        let mut payload = vec![0u8; built.size_in_bytes() - 24];
        for hash in members(2000) {
            for position in reference::blocked_bits(payload.len(), k, hash.to_raw()) {
                payload[position / 8] |= 1 << (position % 8);
            }
        }
        assert!(built.as_bytes().starts_with(&payload), "k = {k}");
    }
}

#[test]
fn all_forms_of_batch_agree() {
    let owned: Vec<_> = (0..1100u64).map(|i| (i * 7 % 1100).to_le_bytes()).collect();
    let keys: Vec<&[u8]> = owned.iter().map(|key| &key[..]).collect();
    let hashes: Vec<_> = keys.iter().map(|key| KeyHash::of(key)).collect();
    for spec in specs() {
        let filter = spec.build(&members(500)).unwrap();
        for len in [0, 1, 7, 8, 9, 64, 65, 512, 513, 1100] {
            let (keys, hashes) = (&keys[..len], &hashes[..len]);
            let expected: Vec<_> = keys.iter().map(|key| filter.contains(key)).collect();
            let mut out = vec![true; len];
            filter.contains_batch(keys, &mut out);
            assert_eq!(out, expected);

            let mut bitmap = vec![0; len.div_ceil(8)];
            (0..len).for_each(|i| bitmap[i / 8] |= u8::from(expected[i]) << (i % 8));
            let (mut by_key, mut by_hash) = (vec![0xFF; bitmap.len()], vec![0xFF; bitmap.len()]);
            filter.contains_batch_bitmap(keys, &mut by_key);
            filter.contains_hashes_bitmap(hashes, &mut by_hash);
            assert_eq!((&by_key, &by_hash), (&bitmap, &bitmap));

            let selection: Vec<u32> = (0..len as u32).rev().filter(|i| i % 5 != 0).collect();
            let narrowed: Vec<u32> =
                selection.iter().copied().filter(|&i| expected[i as usize]).collect();
            let (mut by_key, mut by_hash) = (selection.clone(), selection);
            let kept = (
                filter.select_batch(keys, &mut by_key),
                filter.select_hashes(hashes, &mut by_hash),
            );
            assert_eq!((&by_key[..kept.0], &by_hash[..kept.1]), (&narrowed[..], &narrowed[..]));
        }
    }
}

#[test]
fn keys_hashed_together_get_the_hashes_of_keys_hashed_singly() {
    let words: Vec<u64> = members(100).iter().map(|hash| hash.to_raw()).chain([0, !0]).collect();
    for len in 0..=words.len() {
        let mut hashes = vec![KeyHash::default(); len];
        KeyHash::of_u64s(&words[..len], &mut hashes);
        assert!(hashes.into_iter().eq(words[..len].iter().map(|w| KeyHash::of(&w.to_le_bytes()))));
    }

    // A run of keys of one length, which one of another length breaks at any place.
    let text: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    for (len, other) in [(8, 7), (8, 9), (4, 3), (5, 9), (16, 8), (9, 17), (32, 33), (17, 0)] {
        for place in 0..=40 {
            let key = |i: usize| &text[i..][..if i == place { other } else { len }];
            let keys: Vec<_> = (0..40).map(key).collect();
            let hashes: Vec<_> = keys.iter().map(|key| KeyHash::of(key)).collect();
            let mut out = [false; 40];
            spec("classic:fpr=1e-6").build(&hashes).unwrap().contains_batch(&keys, &mut out);
            assert_eq!(out, [true; 40], "{len} and {other} bytes, at {place}");
        }
    }
}
