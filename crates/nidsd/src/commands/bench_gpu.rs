use crate::config::Config;
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct BenchGpu {}

impl BenchGpu {
    pub fn run(self, _config: &Config) -> Result<(), Failure> {
        Err(Failure::run("this build has no GPU benchmark"))
    }
}
