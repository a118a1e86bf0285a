//! Each operation of each back end, against plain integers.

use core::array::from_fn;

use super::{Backend, Simd, dispatch};
use crate::arch::kernels::xxh3::{first_round, second_round};

type Lanes = [u32; 8];

/// Random lanes, with the values at which signed and unsigned arithmetic part among them.
fn lanes(seed: u64) -> Lanes {
    from_fn(|lane| {
        let random = second_round(first_round(8 * seed + lane as u64));
        let edges = [0, 1, 0x7FFF_FFFF, 0x8000_0000, u32::MAX];
        *edges.get((random >> 60) as usize).unwrap_or(&(random as u32))
    })
}

fn signs(v: Lanes) -> u32 {
    (0..8).map(|lane| v[lane] >> 31 << lane).sum()
}

fn check<S: Simd>(s: S, inputs @ [a, b, c, _]: [Lanes; 4]) {
    let (va, vb, vc) = (s.load(&a), s.load(&b), s.load(&c));
    let (below_32, below_64) = (s.load(&b.map(|b| b % 32)), s.load(&b.map(|b| b % 64)));
    let all = |flag| if flag { u32::MAX } else { 0 };
    macro_rules! lane_by_lane {
        ($($vector:expr => |$a:pat_param, $b:pat_param| $lane:expr;)+) => {$(
            let expected: Lanes = from_fn(|i| { let ($a, $b) = (a[i], b[i]); $lane });
            assert_eq!(s.lanes($vector), expected, stringify!($vector));
        )+};
    }
    lane_by_lane! {
        va => |a, _| a;
        s.splat(c[0]) => |_, _| c[0];
        s.and(va, vb) => |a, b| a & b;
        s.and_not(va, vb) => |a, b| a & !b;
        s.or(va, vb) => |a, b| a | b;
        s.xor(va, vb) => |a, b| a ^ b;
        s.add(va, vb) => |a, b| a.wrapping_add(b);
        s.sub(va, vb) => |a, b| a.wrapping_sub(b);
        s.mul(va, vb) => |a, b| a.wrapping_mul(b);
        s.min(va, vb) => |a, b| a.min(b);
        s.eq(va, vb) => |a, b| all(a == b);
        s.shl::<7>(va) => |a, _| a << 7;
        s.shr::<7>(va) => |a, _| a >> 7;
        s.shl_each(va, below_32) => |a, b| a << (b % 32);
        s.shr_each(va, below_32) => |a, b| a >> (b % 32);
        s.bit_at(below_64) => |_, b| 0x8000_0000_u32.unbounded_shr(b % 64);
        s.shr::<31>(s.sign_from(va, below_32)) => |a, b| a << (b % 32) >> 31;
        s.lowest_bit(va) => |a, _| 1u32.unbounded_shl(a.trailing_zeros());
        s.xor_where(va, vb, s.shr::<30>(va)) => |a, b| if a >> 30 == 0 { a } else { a ^ b };
        s.spread_sign(va) => |a, _| all(a >> 31 == 1);
        s.shr::<31>(s.parity(va)) => |a, _| a.count_ones() % 2;
    }
    let selected: Lanes = from_fn(|i| if c[i] >> 31 == 1 { a[i] } else { b[i] });
    assert_eq!(s.lanes(s.select_by_sign(vc, va, vb)), selected);
    assert_eq!(s.signs(va), signs(a));
    // Each has all its signs set, or all but one.
    let nearly =
        |i: usize| s.load(&from_fn(|l| a[l] >> 1 | u32::from(b[i] % 16 != l as u32) << 31));
    assert_eq!(from_fn(|i| s.all_signs(nearly(i))), b.map(|b| b % 16 >= 8));
    assert_eq!(s.all_signs_of_eight(nearly), b.map(|b| b % 16 >= 8));
    assert_eq!(s.sign_bools(va), a.map(|a| a >> 31 == 1));

    let bytes: [u8; 32] = bytemuck::cast(a.map(u32::to_le_bytes));
    assert_eq!((s.lanes(s.load_le(&bytes)), s.le_bytes(va)), (a, bytes));
    let widened = s.widen(u64::from(a[0]) | u64::from(a[1]) << 32);
    assert_eq!(s.lanes(widened), from_fn(|i| u32::from(bytes[i])));

    let table: &[u8; 16] = bytes.first_chunk().unwrap();
    let looked_up = s.le_bytes(s.lookup(table, s.and(vb, s.splat(0x0F0F_0F0F))));
    assert_eq!(looked_up, from_fn(|i| table[(b[i / 4] >> (i % 4 * 8)) as usize % 16]));

    let lines: [[u8; 64]; 8] = from_fn(|key| bytemuck::cast([a, b].map(|v| v.map(|x| x ^ c[key]))));
    let shifts: [[u8; 16]; 8] = from_fn(|key| from_fn(|i| bytes[key + i] % 65 * u8::from(i > 0)));
    let pick = |key: usize, word: usize| {
        let shift = shifts[key][(c[key] >> (4 * word)) as usize % 16];
        (u128::from(u64::from_le_bytes(lines[key].as_chunks().0[word])) >> shift) as u32
    };
    let sums: Lanes = from_fn(|key| (0..8).fold(0, |sum, word| sum ^ pick(key, word)));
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
