const FEW_FLOWS: usize = 1 << 11;
const MANY_FLOWS: usize = 1 << 19;

/// Prepares a table with an entry for each flow to hold `slots`. Past a few it takes room for many: untouched
/// room costs no memory, while each doubling would copy every flow.
#[inline]
pub fn reserve_slots<T>(table: &mut Vec<T>, slots: usize) {
    if slots > FEW_FLOWS && table.len() <= FEW_FLOWS {
        let _ = table.try_reserve_exact(MANY_FLOWS - table.len());
    }
}
