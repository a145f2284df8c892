//! Plays the controls, and learns from them what the client does when nothing is wrong.

use futures_util::future::try_join_all;
use mcpassay_spec::Profile;

use super::Schedule;
use crate::Error;
use crate::certify::client::script::Script;
use crate::certify::client::{scripts, survey};

impl Schedule<'_, '_> {
    /// What the client does with a server that keeps the rules, under each revision that it speaks, the newest first.
    pub async fn profiles(&self) -> Result<Vec<Profile>, Error> {
        let mut profiles = self.survey().await?;
        try_join_all(profiles.iter_mut().map(|profile| self.learn(profile, scripts::controls))).await?;
        Ok(profiles)
    }

    async fn learn(&self, profile: &mut Profile, controls: fn(&Profile) -> Vec<Script>) -> Result<(), Error> {
        let controls = controls(profile);
        let runs = try_join_all(controls.iter().map(|script| self.play_for(profile, script))).await?;
        runs.iter().for_each(|played| survey::learn(profile, &played.talk));
        controls.iter().zip(&runs).for_each(|(script, played)| self.judge_control(profile, script, played));
        Ok(())
    }

    /// Finds the values that the client sends back without being put off its routine by them.
    async fn learn_echoes(&self, profile: &mut Profile) -> Result<(), Error> {
        for attempt in 0..3 {
            let (script, is_first) = (scripts::echoes(profile, attempt == 0), attempt == 0);
            let played = self.play_for(profile, &script).await?;
            self.judge_control(profile, &script, &played);
            let is_usual = survey::learn_echoes(profile, &played.talk);
            let tries_again = is_first && survey::keep_what_a_ping_hid(profile, &played.talk);
            profile.routine.takes_setbacks = is_usual && is_first && !tries_again;
            if !tries_again && (is_usual || profile.routine.echoes.is_empty()) {
                return Ok(());
            }
        }
        profile.routine.echoes.clear();
        Ok(())
    }

    /// Plays the controls that only the fixed scenarios need.
    pub(super) async fn learn_more(&self, profile: &mut Profile) -> Result<(), Error> {
        self.learn(profile, scripts::later_controls).await?;
        self.learn_echoes(profile).await?;
        if let Some(script) = scripts::stream(profile) {
            let played = self.play_for(profile, &script).await?;
            self.judge_control(profile, &script, &played);
            survey::learn_streams(profile, &played.talk);
        }
        self.tally.borrow_mut().update(profile);
        Ok(())
    }
}
