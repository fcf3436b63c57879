package telegram

import (
	"encoding/json"
	"strings"

	"talaria/shared/channel"
)

// unreadableKinds are what a person can send and a bot cannot make use of, in that person's words.
var unreadableKinds = map[string]string{
	"paid_media": "paid media", "game": "a game", "invoice": "an invoice", "giveaway": "a giveaway", "giveaway_winners": "a giveaway",
	"passport_data": "Telegram Passport data", "web_app_data": "a mini app's data",
	"users_shared": "a shared account", "user_shared": "a shared account", "chat_shared": "a shared chat",
}

// noticeKinds are Telegram's own notices, which nobody expects an answer to.
var noticeKinds = strings.Fields(`
	new_chat_members left_chat_member chat_owner_left chat_owner_changed new_chat_title new_chat_photo delete_chat_photo
	group_chat_created supergroup_chat_created channel_chat_created migrate_to_chat_id migrate_from_chat_id
	community_chat_added community_chat_removed community_chat_joined managed_bot_created
	message_auto_delete_timer_changed pinned_message chat_background_set boost_added proximity_alert_triggered
	successful_payment refunded_payment gift unique_gift gift_upgrade_sent connected_website write_access_allowed
	direct_message_price_changed paid_message_price_changed giveaway_created giveaway_completed
	checklist_tasks_done checklist_tasks_added poll_option_added poll_option_deleted
	forum_topic_created forum_topic_edited forum_topic_closed forum_topic_reopened general_forum_topic_hidden general_forum_topic_unhidden
	suggested_post_approved suggested_post_approval_failed suggested_post_declined suggested_post_paid suggested_post_refunded
	video_chat_scheduled video_chat_started video_chat_ended video_chat_participants_invited`)

// unreadable names what an update's message holds, given that it has no words or files. It is empty for a notice.
func unreadable(body []byte) string {
	var u struct {
		Message map[string]json.RawMessage `json:"message"`
	}
	_ = json.Unmarshal(body, &u) // It has been read once already.
	for _, kind := range noticeKinds {
		if u.Message[kind] != nil {
			return ""
		}
	}
	for kind, words := range unreadableKinds {
		if u.Message[kind] != nil {
			return words
		}
	}
	return channel.UnknownKind
}
