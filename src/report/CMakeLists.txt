find_library(HEDDLE_JANSSON jansson REQUIRED)
find_library(HEDDLE_DW dw REQUIRED)
heddle_room(report LIBRARIES heddle_support heddle_device ${HEDDLE_JANSSON} ${HEDDLE_DW}
            $<TARGET_NAME_IF_EXISTS:heddle_ptx> $<TARGET_NAME_IF_EXISTS:heddle_profile>
            $<TARGET_NAME_IF_EXISTS:heddle_tune>)
include(html/Assets.cmake OPTIONAL)
