//! Plays the controls, and learns from them what the client does when nothing is wrong.

use futures_util::future::try_join_all;
use mcpassay_spec::PeerInfo;

use super::Schedule;
use crate::Error;
use crate::client::script::Script;
use crate::client::{scenarios, survey};

impl Schedule<'_, '_, '_> {
    /// What the client does with a server that keeps the rules, under each revision that it speaks, the newest first.
    pub async fn peers(&self) -> Result<Vec<PeerInfo>, Error> {
        let mut peers = self.survey().await?;
        try_join_all(peers.iter_mut().map(|peer| self.learn(peer, scenarios::controls))).await?;
        Ok(peers)
    }

    async fn learn(&self, peer: &mut PeerInfo, controls: fn(&PeerInfo) -> Vec<Script>) -> Result<(), Error> {
        let controls = controls(peer);
        let runs = try_join_all(controls.iter().map(|script| self.play_for(peer, script))).await?;
        runs.iter().for_each(|played| survey::learn(peer, &played.conversation));
        controls.iter().zip(&runs).for_each(|(script, played)| self.judge_control(peer, script, played));
        Ok(())
    }

    /// Finds the values that the client sends back without being put off its routine by them.
    async fn learn_echoes(&self, peer: &mut PeerInfo) -> Result<(), Error> {
        for attempt in 0..3 {
            let (script, is_first) = (scenarios::echoes(peer, attempt == 0), attempt == 0);
            let played = self.play_for(peer, &script).await?;
            self.judge_control(peer, &script, &played);
            let is_usual = survey::learn_echoes(peer, &played.conversation);
            let tries_again = is_first && survey::keep_what_a_ping_hid(peer, &played.conversation);
            peer.routine.takes_setbacks = is_usual && is_first && !tries_again;
            if !tries_again && (is_usual || peer.routine.echoes.is_empty()) {
                return Ok(());
            }
        }
        peer.routine.echoes.clear();
        Ok(())
    }

    /// Plays the controls that only the fixed scenarios need.
    pub(super) async fn learn_more(&self, peer: &mut PeerInfo) -> Result<(), Error> {
        self.learn(peer, scenarios::later_controls).await?;
        self.learn_echoes(peer).await?;
        if let Some(script) = scenarios::stream(peer) {
            let played = self.play_for(peer, &script).await?;
            self.judge_control(peer, &script, &played);
            survey::learn_streams(peer, &played.conversation);
        }
        self.judge.borrow_mut().update(peer);
        Ok(())
    }
}
