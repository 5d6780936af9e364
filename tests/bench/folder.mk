# make bench-folder [FOLDER_ARGS=recall|tuning|speed]
# Questions over a folder that does not fit: how often the right passage is sent, and how long
# indexing and searching take. It needs this repository's history, and Python 3.11's library.

.PHONY: bench-folder

$(BUILD)/tests/bench/folder_search: $(BUILD)/tests/bench/folder_search.o $(BUILD)/libvitro.a
	$(call say,LINK,$@)$(CC) $(CODE_FLAGS) $(LINK_HARDENING) $(LDFLAGS) $^ $(LINK_LIBRARIES) -o $@

bench-folder: all $(BUILD)/tests/bench/folder_search
	@$(PYTHON) tests/bench/folder.py $(BUILD) $(FOLDER_ARGS)
