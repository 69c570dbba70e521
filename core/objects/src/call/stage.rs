//! Features take part in calls through stages, which run in the order of their phases.

use clgdb_api::Entry;

use super::Call;
use crate::config::Config;
use crate::sync::lasting;

/// A call passes through the phases in this order, and its outcome comes back through them in reverse.
///
/// Stages of one phase must not depend on each other's order, unless one feature gives them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Acts on the application's own calls only, and not on the commands of a replayed command buffer.
    Intervene,
    /// Finds the call's queue where that is not its first argument.
    Resolve,
    /// Stops in the debugger before or after the call, even if a check refuses the call.
    Stop,
    /// Refuses what a driver would crash on.
    Validate,
    /// Changes what the application asks for or is told, with no effect on clgdb's records.
    Disguise,
    /// Looks at the call as a whole, including the waits that later phases may add.
    Watch,
    /// Counts references. It may keep a release from the driver.
    Lifetime,
    /// Makes an object in place of the application's, or needs the record of the new object.
    Wrap,
    /// Records new objects, arguments and commands.
    Track,
    /// Asks for a command's event, which earlier phases would take for the application's.
    Follow,
    /// Notes which commands have ended, and what they have written.
    Settle,
    /// Runs a launch elsewhere than on the device, and answers for its event.
    Execute,
    /// Changes what the driver gets. A launch that the engine has taken does not come this far.
    Driver,
}

pub(super) type Run = &'static (dyn Fn(&mut Call) + Sync);
type Watches = Box<dyn Fn(Entry, &Config) -> bool + Send + Sync>;

/// One feature's part in a call.
pub struct Stage {
    phase: Phase,
    watches: Watches,
    run: Run,
    ignores_plain_calls: bool,
}

impl Stage {
    /// `watches` is asked once for each entry point, and again when the configuration changes. `run` may look at
    /// the arguments, end the call, or let it [proceed](Call::proceed) and then look at the outcome.
    pub fn new(
        phase: Phase,
        watches: impl Fn(Entry, &Config) -> bool + Send + Sync + 'static,
        run: impl Fn(&mut Call) + Sync + 'static,
    ) -> Stage {
        Stage { phase, watches: Box::new(watches), run: lasting(run), ignores_plain_calls: false }
    }

    /// Says that a frequent call may take the [shortcut](crate::tracking::Tracker::take_shortcut) past this stage.
    pub fn unless_plain(self) -> Stage {
        Stage { ignores_plain_calls: true, ..self }
    }
}

/// For one configuration, the stages through which each entry point's calls pass.
pub struct Routes {
    pub config: &'static Config,
    by_entry: [Route; Entry::COUNT],
    /// Deals with a call that a panic has cut short.
    pub(super) after_panic: Run,
}

struct Route {
    stages: Box<[Run]>,
    /// How many of them are in [`Phase::Intervene`].
    intervening: usize,
    has_shortcut: bool,
}

impl Routes {
    pub fn new(
        config: &'static Config,
        stages: &[Stage],
        after_panic: &'static (dyn Fn(&mut Call) + Sync),
    ) -> Routes {
        let route = |entry| {
            let mut watching: Vec<_> = stages.iter().filter(|stage| (stage.watches)(entry, config)).collect();
            watching.sort_by_key(|stage| stage.phase);
            Route {
                intervening: watching.partition_point(|stage| stage.phase == Phase::Intervene),
                has_shortcut: !config.settings.trace.is_on()
                    && watching.iter().all(|stage| stage.ignores_plain_calls),
                stages: watching.iter().map(|stage| stage.run).collect(),
            }
        };
        Routes { config, by_entry: std::array::from_fn(|index| route(Entry::ALL[index])), after_panic }
    }

    #[inline(always)]
    pub(super) fn of(&self, entry: Entry) -> &[Run] {
        &self.by_entry[entry as usize].stages
    }

    /// Whether nothing needs to see a plain call.
    #[inline(always)]
    pub(super) fn has_shortcut(&self, entry: Entry) -> bool {
        self.by_entry[entry as usize].has_shortcut
    }

    pub(super) fn for_replay(&self, entry: Entry) -> &[Run] {
        &self.of(entry)[self.by_entry[entry as usize].intervening..]
    }
}
