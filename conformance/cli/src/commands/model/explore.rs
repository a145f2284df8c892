//! `mcpassay model explore`.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use mcpassay_model::internal::explore;
use mcpassay_model::internal::worlds::WorldName;
use mcpassay_model::protocol::internal::Explorer;
use mcpassay_model::{Conclusion, Design, Property, Set, check};
use mcpassay_reports::text::printable;

use super::loading::{Loaded, load};
use super::options::{SearchOptions, choice, with_progress};
use crate::output;

#[derive(Args)]
pub struct Explore {
    /// A file, or a name from `model list`
    design: String,
    /// Open this world of a TOML design at its start, and not the first counterexample
    #[arg(long, value_name = "NAME", value_parser = choice::<WorldName>())]
    world: Option<WorldName>,
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    search: SearchOptions,
}

impl Explore {
    pub fn run(self) -> Result<ExitCode> {
        match load(&self.design)? {
            Loaded::Settings(design) => self.design(self.search.design(design)?),
            Loaded::Protocol(_) if self.world.is_some() => bail!("a protocol has no worlds: choose with --property"),
            Loaded::Protocol(protocol) => {
                let protocol = self.search.protocol(protocol)?;
                let properties = self.search.properties_of(std::slice::from_ref(&protocol))?;
                let explorer =
                    with_progress(&self.search.budget(), |budget| Explorer::new(&protocol, &properties, budget));
                self.serve(&printable(&explorer.about), &explorer.link.clone(), move |address| explorer.serve(address))
            }
        }
    }

    fn design(&self, design: Design) -> Result<ExitCode> {
        let properties = self.search.properties()?;
        let asked = if self.world.is_some() { Set::EMPTY } else { properties };
        let judgements = with_progress(&self.search.budget(), |budget| check(&design, asked, budget).judgements);
        let broken = judgements.iter().find_map(|(property, judgement)| Some((*property, judgement.counterexample()?)));
        let (world, breaches, page, about) = if let Some((property, counterexample)) = broken {
            let about = format!("{property}: {}", counterexample.breach.sentence());
            (counterexample.world, property.breaches(), explore::link(&design, counterexample), about)
        } else {
            let breaches = properties.iter().flat_map(|property| Property::breaches(property).iter()).collect();
            let world = self.world.or(WorldName::showing(breaches).next()).unwrap_or_default();
            let unfinished =
                judgements.iter().any(|(_, judgement)| matches!(judgement.conclusion, Conclusion::CutShort(_)));
            let found = match (self.world, unfinished) {
                (Some(_), _) => "",
                (None, true) => "The search was cut short before it found a counterexample. ",
                (None, false) => "There is no counterexample. ",
            };
            (world, breaches, "/".into(), format!("{found}This is the start of the {world} world."))
        };
        self.serve(&about, &page, move |address| explore::serve(&design, world, breaches, address))
    }

    fn serve(&self, about: &str, page: &str, serve: impl FnOnce(SocketAddr) + Send + 'static) -> Result<ExitCode> {
        // Stateright panics if it cannot listen, so the port is tried first.
        let port = self.port.unwrap_or(0);
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .and_then(|listener| listener.local_addr())
            .with_context(|| format!("cannot listen on 127.0.0.1:{port}"))?;
        // It would serve any `ui` folder that it found in the working directory.
        std::env::set_current_dir("/").context("cannot leave the working directory")?;
        let server = thread::spawn(move || serve(address));
        while TcpStream::connect(address).is_err() && !server.is_finished() {
            thread::sleep(Duration::from_millis(10));
        }
        output::print(&format!("{about}\nOpen http://{address}{page}\nPress Ctrl-C to stop.\n"));
        let _ = server.join();
        bail!("the Explorer stopped serving {address}")
    }
}
