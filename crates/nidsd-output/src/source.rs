/// Where an event's packet came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Source<'a> {
    pub interface: Option<&'a str>,
    pub capture_file: Option<&'a str>,
}
