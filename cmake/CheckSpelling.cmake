# Fails where a format's own code asks for an op or an attribute that the format does not have.
# Run it with -P, and ROOT set to the source folder.
cmake_minimum_required(VERSION 3.25)

function(learn format pattern)
  file(READ ${ROOT}/resources/ops/${format}.txt text)
  string(REGEX MATCHALL "${pattern}" words "${text}")
  foreach(word IN LISTS words)
    string(REGEX REPLACE "^${pattern}$" "\\2" word "${word}")
    set(${format}_has_${word} TRUE PARENT_SCOPE)
  endforeach()
endfunction()

learn(tensorflow "(attr { |\n|^)name: \"([^\"]+)\"")
learn(onnx "([\t ])([A-Za-z_][A-Za-z0-9_]*)")
learn(tflite "( )([A-Za-z_][A-Za-z0-9_]*)")

# TFLite's ops borrow from their twins in TensorFlow, and are converted from ONNX's.
set(tensorflow_reads tensorflow)
set(onnx_reads onnx)
set(tflite_reads tflite tensorflow onnx)

# A name that starts with _ is a hint or an internal op, which no table declares.
set(asking "[.>](is|flag|text|integers?|dtype|findAttribute|attribute<[^(]*>|attributes\\.(find|erase))\\(\"[A-Za-z][^\"]*\"\\)|attributes\\.set\\(\"[A-Za-z][^\"]*\"")

foreach(format tensorflow onnx tflite)
  file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/core/${format}/* ${ROOT}/passes/${format}/*)
  foreach(file IN LISTS files)
    file(READ ${ROOT}/${file} text)
    string(REGEX MATCHALL "${asking}" names "${text}")
    list(TRANSFORM names REPLACE "^[^\"]*\"([^\"]*).*" "\\1")
    foreach(name IN LISTS names)
      set(known FALSE)
      foreach(table IN LISTS ${format}_reads)
        if(${table}_has_${name})
          set(known TRUE)
        endif()
      endforeach()
      if(NOT known)
        message(SEND_ERROR "${file} asks for ${name}, which resources/ops/${format}.txt lacks")
      endif()
    endforeach()
  endforeach()
endforeach()
