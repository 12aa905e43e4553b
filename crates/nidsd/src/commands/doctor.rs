use crate::config::Config;
use crate::failure::Failure;

pub fn doctor(_config: &Config) -> Result<(), Failure> {
    Err(Failure::run("this build has no doctor"))
}
