find_library(HEDDLE_JANSSON jansson REQUIRED)
find_library(HEDDLE_DW dw REQUIRED)
heddle_layer(report LIBRARIES heddle_support heddle_device ${HEDDLE_JANSSON} ${HEDDLE_DW}
            heddle_ptx heddle_profile
            heddle_tune)
heddle_embed(heddle_report html/page.css html/page.js html/trace.js)
