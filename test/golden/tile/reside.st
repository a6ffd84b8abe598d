kernel attention(q: bf16[256, 64], k: bf16[256, 64], v: bf16[256, 64]) -> (o: f32[256, 64]) {
  o, lse = attend(q @ transpose(k), v)
  return o
}

# $ stc %s --target=sm_100a -o /dev/null -print-after=reside 2>&1 | grep -E '^ +(.* = )?(reserve|arm|deposit|issue|await|collect|release|loop|})' | sed 's/ as .*//; s/ {instruction.*//' | cut -c1-88
# >     reserve #11[0, 0] at (128)
# >     arm #9[0, 0] at (1)
# >     arm #10[0, 0] at (1)
# >     deposit (%2, %6)
# >     %25, %26, $4 < (4) = loop (%6, %11) {stages=4} : f32[wave:4 lane/4:8 r16:2], f32[wav
# >       issue #9[0, 0] #1[0, 0] #0[0, 0] (%4)
# >       await #9[0, 0] at ($4 % 2)
# >       %32 = collect (%4)
# >       %40, %41, $9 < ($8) = loop (%27, %28) : f32[wave:4 lane/4:8 r16:2], f32[wave:4 lan
# >         %44 = collect (%2)
# >         deposit (%2, %51)
# >       }
# >       issue #10[0, 0] #3[0, 0] #2[0, 0] (%2) at (1)
# >       await #10[0, 0] at ($4 % 2)
# >     }
# >     %64 = collect (%2)
# >     %70, $13 < ($12) = loop (%64) : f32[wave:4 lane:32 r16:2 r0:16] do (%71) {
# >       %78, %79, %80, $15 < (4) = loop (%6, %6, %11) : f32[wave:4 lane:32 r16:2 r0:16], f
# >         %98, %99, %100, $18 < ($17) = loop (%81, %82, %83) : f32[wave:4 lane:32 r16:2 r0
# >         }
# >       }
# >       %140, $14 < (2) = loop (%78) : f32[wave:4 lane:32 r16:2 r0:16] do (%141) {
# >         %146, $20 < (8) = loop (%6) : f32[wave:4 lane:32 r16:2 r0:16] do (%147) {
# >         }
# >       }
# >     }
# >     release (%0) at (128)
# >   }
