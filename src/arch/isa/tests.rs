//! Each operation of each back end, against plain integers.

use core::array::from_fn;

use super::{Backend, Lanes, MOST_LANES, Simd, bools, dispatch};
use crate::arch::kernels::xxh3::{first_round, second_round};

type Eight = [u32; 8];

/// Random lanes, with the values at which signed and unsigned arithmetic part among them.
fn lanes(seed: u64) -> Eight {
    from_fn(|lane| {
        let random = second_round(first_round(8 * seed + lane as u64));
        let edges = [0, 1, 0x7FFF_FFFF, 0x8000_0000, u32::MAX];
        *edges.get((random >> 60) as usize).unwrap_or(&(random as u32))
    })
}

fn signs(lanes: &[u32]) -> u32 {
    (0..lanes.len()).map(|lane| lanes[lane] >> 31 << lane).sum()
}

/// `lane_by_lane!(s, [a, b], vector => |a, b| lane; ...)` compares each vector with its lanes.
macro_rules! lane_by_lane {
    ($s:ident, $inputs:expr, $($vector:expr => |$a:pat_param, $b:pat_param| $lane:expr;)+) => {$(
        for (i, ($a, $b)) in $inputs.enumerate() {
            assert_eq!($s.lane(&$vector, i), $lane, stringify!($vector));
        }
    )+};
}

fn check_lanes<L: Lanes>(s: L, inputs: [Eight; 4]) {
    let [a, b]: [[u32; MOST_LANES]; 2] = bytemuck::cast(inputs);
    let (va, vb, below_32) = (s.each(|i| a[i]), s.each(|i| b[i]), s.each(|i| b[i] % 32));
    let all = |flag| if flag { u32::MAX } else { 0 };
    let (table, by): (&[u8; 16], _) = (&from_fn(|i| a[i] as u8), b[0]);
    let pairs: [[u64; 2]; MOST_LANES] = from_fn(|i| {
        [[a[i], b[i]], [!b[i], !a[i]]].map(|[low, high]| u64::from(high) << 32 | u64::from(low))
    });
    let halves = s.halves(|i| &pairs[i]);
    lane_by_lane! { s, a.into_iter().zip(b).take(L::LANES),
        va => |a, _| a;
        s.splat(by) => |_, _| by;
        s.and(va, vb) => |a, b| a & b;
        s.and_not(va, vb) => |a, b| a & !b;
        s.or(va, vb) => |a, b| a | b;
        s.xor(va, vb) => |a, b| a ^ b;
        s.add(va, vb) => |a, b| a.wrapping_add(b);
        s.sub(va, vb) => |a, b| a.wrapping_sub(b);
        s.mul(va, vb) => |a, b| a.wrapping_mul(b);
        s.mul_high(va, by) => |a, _| ((u64::from(a) * u64::from(by)) >> 32) as u32;
        s.eq(va, vb) => |a, b| all(a == b);
        s.shl::<7>(va) => |a, _| a << 7;
        s.shr::<7>(va) => |a, _| a >> 7;
        s.shl_each(va, below_32) => |a, b| a << (b % 32);
        s.shr_each(va, below_32) => |a, b| a >> (b % 32);
        s.lowest_bit(va) => |a, _| 1u32.unbounded_shl(a.trailing_zeros());
        s.xor_where(va, vb, s.shr::<30>(va)) => |a, b| if a >> 30 == 0 { a } else { a ^ b };
        s.xor_where_odd(va, vb, va) => |a, b| a ^ (a.count_ones() % 2 * b);
        s.spread_sign(va) => |a, _| all(a >> 31 == 1);
        s.shr::<31>(s.parity(va)) => |a, _| a.count_ones() % 2;
        s.lookup(table, s.and(vb, s.splat(0x0F0F_0F0F))) => |_, b| u32::from_le_bytes(b.to_le_bytes().map(|byte| table[usize::from(byte % 16)]));
        halves[0] => |a, _| a;
        halves[1] => |_, b| b;
        halves[2] => |_, b| !b;
        halves[3] => |a, _| !a;
    }
    assert_eq!(s.signs(va), signs(&a[..L::LANES]));
    assert!(s.is_zero(s.splat(0)) && !s.is_zero(s.each(|i| (i == by as usize % L::LANES).into())));
}

fn check<S: Simd>(s: S, inputs @ [a, b, c, _]: [Eight; 4]) {
    check_lanes(s, inputs);
    check_lanes(s.widest(), inputs);
    let (va, vb, vc) = (s.load(&a), s.load(&b), s.load(&c));
    let (below_32, below_64) = (s.load(&b.map(|b| b % 32)), s.load(&b.map(|b| b % 64)));
    lane_by_lane! { s, a.into_iter().zip(b),
        va => |a, _| a;
        s.min(va, vb) => |a, b| a.min(b);
        s.bit_at(below_64) => |_, b| 0x8000_0000_u32.unbounded_shr(b % 64);
        s.shr::<31>(s.sign_from(va, below_32)) => |a, b| a << (b % 32) >> 31;
    }
    let selected: Eight = from_fn(|i| if c[i] >> 31 == 1 { a[i] } else { b[i] });
    assert_eq!(s.lanes(s.select_by_sign(vc, va, vb)), selected);
    // Each has all its signs set, or all but one.
    let nearly =
        |i: usize| s.load(&from_fn(|l| a[l] >> 1 | u32::from(b[i] % 16 != l as u32) << 31));
    assert_eq!(from_fn(|i| s.all_signs(nearly(i))), b.map(|b| b % 16 >= 8));
    assert_eq!(bools(s.all_signs_of_eight(nearly)), b.map(|b| b % 16 >= 8));

    let bytes: [u8; 32] = bytemuck::cast(a.map(u32::to_le_bytes));
    assert_eq!((s.lanes(s.load_le(&bytes)), s.le_bytes(va)), (a, bytes));
    let widened = s.widen(u64::from(a[0]) | u64::from(a[1]) << 32);
    assert_eq!(s.lanes(widened), from_fn(|i| u32::from(bytes[i])));

    let lines: [[u8; 64]; 8] = from_fn(|key| bytemuck::cast([a, b].map(|v| v.map(|x| x ^ c[key]))));
    let shifts: [[u8; 16]; 8] = from_fn(|key| from_fn(|i| bytes[key + i] % 65 * u8::from(i > 0)));
    let pick = |key: usize, word: usize| {
        let shift = shifts[key][(c[key] >> (4 * word)) as usize % 16];
        (u128::from(u64::from_le_bytes(lines[key].as_chunks().0[word])) >> shift) as u32
    };
    let sums: Eight = from_fn(|key| (0..8).fold(0, |sum, word| sum ^ pick(key, word)));
    assert_eq!(from_fn(|key| s.xor_of_picks(&lines[key], &shifts[key], c[key])), sums);
    let hashes = from_fn(|key| u64::from(a[key]) << 32 | u64::from(c[key]));
    assert_eq!(s.lanes(s.xors_of_picks(lines.each_ref(), shifts.each_ref(), &hashes)), sums);

    let parities = (0..32).map(|i| (inputs[i / 8][i % 8].count_ones() % 2) << i).sum();
    assert_eq!(s.parities(s.fold(inputs.map(|v| s.load(&v)))), parities);
}

#[test]
fn every_operation_is_right_on_every_back_end() {
    for backend in Backend::available() {
        for round in 0..500 {
            dispatch!(backend, |s| check(s, from_fn(|i| lanes(4 * round + i as u64))));
        }
    }
}
