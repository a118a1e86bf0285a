//! XXH3 of eight bytes, written out so that loops of it are vectorised.

const PRIME: u64 = 0x9FB2_1C65_1E98_DF25;

#[inline(always)]
pub(crate) fn first_round(key: u64) -> u64 {
    const SECRET: u64 = 0xC73A_B174_C5EC_D5A2;
    let h = key.rotate_left(32) ^ SECRET;
    (h ^ h.rotate_left(49) ^ h.rotate_left(24)).wrapping_mul(PRIME)
}

#[inline(always)]
pub(crate) fn second_round(h: u64) -> u64 {
    let h = (h ^ ((h >> 35) + 8)).wrapping_mul(PRIME);
    h ^ h >> 28
}
