//! Fixed hashes, for ids and keys that must be the same in every run.

use crate::Settings;

pub(super) fn mix(hash: u64, value: u128) -> u64 {
    [value as u64, (value >> 64) as u64].iter().fold(hash, |hash, word| {
        let product = u128::from(hash ^ word ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}

/// What tells flows with the same endpoints apart, in the bits that a key has for it.
#[inline(always)]
pub(super) fn scope_of(settings: &Settings, tunnel: u32, vlans: &[u16], is_v6: bool) -> u32 {
    let vlans = if settings.vlan_tracking { vlans } else { &[] };
    let scope = vlans.iter().fold(tunnel, |scope, &id| mix(scope.into(), id.into()) as u32);
    (scope << 1 | u32::from(is_v6)) & 0xff_ffff
}
