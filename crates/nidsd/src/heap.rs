//! The allocator, and the size of its pages.

use mimalloc::sys::mi_option_allow_thp;

use crate::config::Config;

/// Flows come and go by the thousand, and the system's allocator is slow at that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A huge page is resident as a whole, so each worker's part-filled ones need room in the budget.
const BUDGET_PER_WORKER: usize = 256 << 20;

/// Keeps transparent huge pages only for a scan of files that has memory to spare. A sensor can't wait while the
/// kernel compacts memory to make one.
pub fn choose_page_size(config: &Config) {
    let has_room =
        config.memory.unwrap_or(config.engine.memory) / (config.file_workers() + 1) >= BUDGET_PER_WORKER;
    let wants_huge_pages = has_room && !config.is_live();
    // With 1 and not 2, free memory goes back even if that splits a page.
    mimalloc::option_set(mi_option_allow_thp, wants_huge_pages.into());
    if !wants_huge_pages {
        let _ = nix::sys::prctl::set_thp_disable(true);
    }
}
